import re
import shutil

import pytest

from olmcore._engine.config import at_paper_settings, load_config, load_schema
from olmcore._errors import InputError
from olmcore._pipeline.rbm.experiments import plan_runs
from olmcore._storage.bundle import bundle_root

ROOT = bundle_root()


def experiments(**changes):
    return {"rbm": {"experiments": changes}}


def keys_of(schema):
    for key, part in schema.get("properties", {}).items():
        yield key, part
        yield from keys_of(part)
    if isinstance(named := schema.get("additionalProperties"), dict):
        yield from keys_of(named)


def test_the_shipped_config_equals_the_schemas_defaults():
    config = load_config(ROOT, {})
    assert [section for section in config if not at_paper_settings(ROOT, config, section)] == []


def test_every_key_is_described():
    for key, part in keys_of(load_schema(ROOT)):
        assert part.get("description"), key


def test_an_edit_to_the_file_leaves_the_papers_settings(tmp_path):
    for name in ("config", "workflow"):
        shutil.copytree(ROOT / name, tmp_path / name)
    file = tmp_path / "config/config.yaml"
    file.write_text(file.read_text().replace("threshold: 400", "threshold: 300"))
    config = load_config(tmp_path, {})
    assert not at_paper_settings(tmp_path, config, "mnist")
    assert at_paper_settings(tmp_path, config, "rbm")


def test_the_user_overrides_the_preset_which_overrides_the_papers():
    config = load_config(ROOT, {"preset": "quick", **experiments(cd={"epochs": 7})})
    cd = config["rbm"]["experiments"]["cd"]
    assert (cd["epochs"], cd["hidden"], cd["steps"]) == (7, [8, 10, 12], 10)


def test_a_repeated_key_is_refused(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("mnist:\n  threshold: 1\n  threshold: 2\n")
    with pytest.raises(InputError, match="threshold is given on line 2 and again on line 3"):
        load_config(ROOT, {"mnist": {"threshold": 2}}, [file])


def test_text_takes_the_type_of_its_key():
    typed = {"learning_rate": "1e-3", "hidden": "12", "samples": "1e4", "spectrum": "False"}
    config = load_config(ROOT, {"mnist": {"n_images": "null"}, **experiments(cd=typed, pcd="null")})
    cd = config["rbm"]["experiments"]["cd"]
    assert repr([cd[key] for key in typed]) == "[0.001, [12], 10000, False]"
    assert config["mnist"]["n_images"] is None
    assert "pcd" not in config["rbm"]["experiments"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sede": 1}, "sede: there is no such key. Did you mean seed?"),
        ({"preset": "fast"}, "preset: 'fast' is not one of"),
        ({"seed": True}, "seed: True is not of type 'integer'"),
        ({"rbm": None}, "rbm: null is not of type 'object'"),
        ({"rbm": {"deltas": ["nan"]}}, "rbm.deltas: must be a finite number"),
        (experiments(cd={"Epochs": 1}), "cd.Epochs: there is no such key. Did you mean epochs?"),
        (experiments(pdc={"epochs": 1}), "pdc: a new entry needs the key hidden. Did you mean"),
        (experiments(cd_digit=None), "Did you mean cd_digits?"),
        (experiments(cd={"epochs": "2.5"}), "cd.epochs: 2.5 is not of type 'integer'"),
        (experiments(cd={"hidden": [4, "4"]}), "cd.hidden: [4, 4] has non-unique"),
        (experiments(cd={"learning_rate": "0,1"}), "cd.learning_rate: '0,1' is not of type"),
        (experiments(cd={"dataset": "minst"}), "no data set minst. Did you mean mnist?"),
        (experiments(**{"../up": {"hidden": 3}}), "A name is a letter followed by"),
    ],
)
def test_a_bad_setting_is_named(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_runs(load_config(ROOT, overrides))
