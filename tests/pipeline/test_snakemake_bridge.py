"""The attributes of Snakemake that the engine reads. A failure names the one that has moved."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
from snakemake.persistence import FileBackupMixin
from snakemake.settings.types import ConfigSettings, DAGSettings, ExecutionSettings, OutputSettings

from olmcore._engine import snakemake_bridge as bridge
from olmcore._storage.bundle import bundle_root

READ = {
    "workflow": "globals config_settings is_main_process dag_settings touch execution_settings "
    "non_local_exec "
    "rules get_rule default_target dag output_settings",
    "rule": "name params is_producer get_wildcards expand_input expand_output",
}
SETTINGS = {
    ConfigSettings: {"config", "configfiles"},
    DAGSettings: {"targets", "rerun_triggers", "until", "omit_from"},
    ExecutionSettings: {"lock"},
    OutputSettings: {"verbose", "quiet", "dryrun"},
}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("bridge"))
        (snakefile := Path("Snakefile").absolute()).write_text("rule a:\n    output: 'a'\n")
        workflow = bridge.read_workflow(snakefile, [], {})._workflow
    return {"workflow": workflow, "rule": workflow.get_rule("a")}


@pytest.mark.parametrize("owner", READ)
def test_snakemake_has_every_attribute_that_we_read(objects, owner):
    used = set(re.findall(rf"self\._{owner}\.(\w+)", inspect.getsource(bridge)))
    assert used == set(READ[owner].split()), "List here what the bridge reads."
    assert used - set(dir(objects[owner])) == set(), f"These have left Snakemake's {owner}."


def test_its_settings_graph_and_backups_are_where_we_look():
    # This module can be imported only after Snakemake's API.
    from snakemake.dag import DAG

    for settings, names in SETTINGS.items():
        assert names - {field.name for field in fields(settings)} == set(), settings
    for name in ("forcerules", "forcefiles"):
        assert name in DAG.__init__.__code__.co_names, f"DAG.{name} has moved."
    assert f'"{bridge.BACKUPS.name}"' in inspect.getsource(FileBackupMixin), "BACKUPS has moved."


def test_the_rules_leave_snakemakes_objects_to_the_bridge():
    files = [bundle_root() / "Snakefile", *bundle_root().glob("workflow/rules/*.smk")]
    used = {name for f in files for name in re.findall(r"(?<!/)workflow\.(\w+)", f.read_text())}
    assert used == {"basedir"}
