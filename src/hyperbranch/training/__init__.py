"""The training loop, its optimiser and settings, and the state that a checkpoint holds."""
