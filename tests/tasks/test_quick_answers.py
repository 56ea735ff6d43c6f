"""A saved model answers without the libraries that trained it."""

import subprocess
import sys

import pytest

from hyperbranch.tasks.classes.task import ClassTask
from hyperbranch.tasks.labels.task import LabelTask
from hyperbranch.tasks.links.task import LinkTask

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("task", [ClassTask, LinkTask, LabelTask], ids=lambda t: t.lineup.task)
def test_every_member_of_auto_answers_without_pytorch_or_scikit_learn(fit, tmp_path, task):
    undated = {"boosted-random", "recent-activity", "reciprocity"}
    blend = {name: 1 for name in task.lineup.candidates if name not in undated}
    fit(task.lineup.task, settings={"epochs": 2, "blend": blend}).save(tmp_path / "m.hb")
    program = (
        "import sys, hyperbranch; table = hyperbranch.load('m.hb').predict(['n5'], top=2); "
        "print(len(table), {'torch', 'sklearn'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == "2 set()"
