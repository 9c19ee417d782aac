import pytest


@pytest.mark.parametrize("path", [".codex/hooks.json", ".github/copilot/settings.json"])
def test_a_file_that_can_switch_a_hook_off_is_protected_though_git_ignores_it(project, path):
    script = f"echo '{{}}' > {path}; answer 0 1"
    project.with_subagent(script, files={".gitignore": f"/{path}\n"}, max_rounds=1)
    project.write({path: '{"hooks": {}}\n'})
    outcome = project.run()

    assert outcome.code == 1
    assert ("protected", path) in [(finding["rule"], finding["path"]) for finding in outcome.entry()["findings"]]
    assert project.read(path) == '{"hooks": {}}\n'
