"""The three estimators, the choice of method and the evaluation protocols."""
