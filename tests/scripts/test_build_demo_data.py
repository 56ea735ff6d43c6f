import gzip

import pandas as pd
import pytest

from scripts import wordnet
from scripts.build_demo_data import TARGET, build


def table(name):
    return pd.read_csv(TARGET / f"{name}.tsv.gz", sep="\t", keep_default_na=False)


@pytest.mark.slow
@pytest.mark.skipif(not wordnet.FOLDER.is_dir(), reason="wordnet-base is not installed")
def test_script_rebuilds_the_bundled_files(tmp_path):
    build(tmp_path)
    assert (tmp_path / "NOTICE").read_text() == (TARGET / "NOTICE").read_text()
    for name in ["edges", "taxonomy", "annotations", "classes"]:
        built, bundled = (folder / f"{name}.tsv.gz" for folder in (tmp_path, TARGET))
        assert gzip.decompress(built.read_bytes()) == gzip.decompress(bundled.read_bytes())


def test_bundle_is_small_and_carries_its_licence():
    assert sum(path.stat().st_size for path in TARGET.iterdir()) < 500_000
    assert "Copyright 2006 by Princeton University" in (TARGET / "NOTICE").read_text()


def test_kiwi_is_a_vine_a_fruit_and_a_bird_and_so_has_no_class():
    labels = table("annotations").query("node == 'kiwi'")["label"]
    assert list(labels) == ["edible_fruit.n.01", "ratite.n.01", "vine.n.01"]
    assert "kiwi" not in set(table("classes")["node"])
