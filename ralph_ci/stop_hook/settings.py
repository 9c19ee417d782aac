"""Adding the hooks to an agent's project settings and taking them out, with all else in the file kept."""

import codecs
import json
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_ci.core.errors import UsageError
from ralph_ci.stop_hook.adapters import EVENTS, HOOK_SECONDS, UNAVAILABLE, Adapter, Json
from ralph_ci.system.files import write_whole

_PI_EXTENSION = Path(__file__).with_name("pi_extension.ts")


def installed_events(root: Path, adapter: Adapter) -> list[str]:
    """Those of ralph-ci's events that the agent's settings call."""
    try:
        content = (root / adapter.settings_file).read_bytes()
    except OSError:
        return []
    return [event for event in EVENTS if adapter.call(event).encode() in content]


def disables_hooks(settings: bytes) -> bool:
    with suppress(ValueError, AttributeError, RecursionError):  # some agents allow comments, and pi's file is a program
        return bool(json.loads(settings).get("disableAllHooks"))
    return False


def install_agent_hooks(root: Path, adapter: Adapter, *, is_ignored: bool = False) -> str:
    """Returns sentences that say what was done, and what the agent still needs. `is_ignored` is git's word."""
    path = root / adapter.settings_file
    changed = _install_extension(root, adapter) if adapter.entry is None else _add_hooks(root, adapter)
    unshared = (
        "git ignores that file, so colleagues, new worktrees and cloud agents won't get it. "
        f"To share it, run `git add -f {adapter.settings_file}` and commit. "
    )
    if not changed:
        return f"{path} has the hooks for {adapter.title} already. {unshared if is_ignored else ''}{adapter.advice}"
    sharing = unshared if is_ignored else "Commit it to share them. "
    return f"Added the hooks for {adapter.title} to {path}. {sharing}{adapter.advice}"


def uninstall_agent_hooks(root: Path, adapter: Adapter) -> str:
    """Returns a sentence that says what was done."""
    path = root / adapter.settings_file
    if not installed_events(root, adapter):
        return f"ralph-ci has no hooks in {path}."
    try:
        if adapter.entry is None:
            _remove_extension(root, path)
        else:
            _remove_hooks(root, adapter)
    except ValueError as error:
        step = f"Remove the hooks that call `ralph-ci agent-hook {adapter.name}` by hand."
        raise UsageError(f"{path} was left alone: {error}. {step}") from None
    return f"Removed the hooks for {adapter.title} from {path}."


# pi has no settings for hooks: it loads a program.


def _extension() -> bytes:
    return _PI_EXTENSION.read_bytes().replace(b"$UNAVAILABLE", UNAVAILABLE.encode())


def _install_extension(root: Path, adapter: Adapter) -> bool:
    path = root / adapter.settings_file
    if installed_events(root, adapter) == list(EVENTS):
        return False
    if path.exists() or not path.resolve().is_relative_to(root):
        raise UsageError(f"{path} is another file, or lies outside the repository. Move it away, and install again.")
    write_whole(path, _extension())
    return True


def _remove_extension(root: Path, path: Path) -> None:
    if path.read_bytes().replace(b"\r\n", b"\n") != _extension():
        raise ValueError("it is not as ralph-ci wrote it")
    _delete(root, path)


# The others have JSON files, in which `hooks` lists the entries of each event.


def _add_hooks(root: Path, adapter: Adapter) -> bool:
    path = root / adapter.settings_file
    try:
        settings = _read(root, path)
        if not _merge(settings, adapter):
            return False
        _write(path, settings)
    except ValueError as error:
        if installed_events(root, adapter) == list(EVENTS):  # added by hand, as advised below
            return False
        to_add: Json = {}
        _merge(to_add, adapter)
        step = f"Add this to it by hand:\n{json.dumps(to_add, indent=2)}"
        raise UsageError(f"{path} was left alone: {error}. {step}") from None
    return True


def _merge(settings: Json, adapter: Adapter) -> bool:
    """Adds the entries that `settings` lack, and tells whether there were any. One that the user edited stays."""
    assert adapter.entry
    changed = False
    if adapter.is_versioned:
        settings.setdefault("version", 1)
    hooks = settings.setdefault("hooks", {})
    for agents_event, event in adapter.events.items():
        entries = hooks.setdefault(agents_event, [])
        if not isinstance(entries, list):
            raise ValueError(f"its `{agents_event}` is not a list")
        if adapter.call(event) not in json.dumps(entries):
            entries.append(adapter.entry(adapter.command(event), HOOK_SECONDS[event]))
            changed = True
    return changed


def _remove_hooks(root: Path, adapter: Adapter) -> None:
    path = root / adapter.settings_file
    settings = _read(root, path)
    hooks = settings.get("hooks", {})
    for agents_event, entries in list(hooks.items()):
        if isinstance(entries, list) and _is_ours(entries, adapter):
            hooks[agents_event] = _without_ours(entries, adapter)
            if not hooks[agents_event]:
                del hooks[agents_event]
    if not hooks:
        settings.pop("hooks", None)
    if settings in ({}, {"version": 1}) and not path.is_symlink():
        _delete(root, path)
    else:
        _write(path, settings)


def _without_ours(entries: list[Any], adapter: Adapter) -> list[Any]:
    kept = []
    for entry in entries:
        if not _is_ours(entry, adapter):
            kept.append(entry)
        elif isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
            # The user may have put hooks of their own into the same group.
            others = _without_ours(entry["hooks"], adapter)
            if others:
                kept.append({**entry, "hooks": others})
    return kept


def _is_ours(value: object, adapter: Adapter) -> bool:
    text = json.dumps(value)
    return any(adapter.call(event) in text for event in EVENTS)


def _read(root: Path, path: Path) -> Json:
    """Raises ValueError for a file that can't be written back without a loss."""
    if not path.resolve().is_relative_to(root):
        raise ValueError("it leads out of the repository through a link")
    if not path.exists():
        return {}
    try:
        text = path.read_bytes().decode("utf-8-sig")
        settings = json.loads(text.strip() or "{}", object_pairs_hook=_refuse_repeated_keys)
    except UnicodeDecodeError:
        raise ValueError("it is not in UTF-8") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it has comments, or is no valid JSON (line {error.lineno}: {error.msg})") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError("it, or its `hooks`, is not a JSON object")
    return settings


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"it has the key `{key}` twice")
        fields[key] = value
    return fields


def _write(path: Path, settings: Json) -> None:
    """Keeps the file's indent, line ends, byte-order mark and permissions, and writes through a link."""
    path = path.resolve()
    before = path.read_bytes() if path.exists() else b""
    indent = "  "
    if first_indent := re.search(rb"\n([ \t]+)\S", before):
        indent = first_indent[1].decode()
    content = json.dumps(settings, indent=indent, ensure_ascii=False, allow_nan=False).encode() + b"\n"
    if b"\r\n" in before:
        content = content.replace(b"\n", b"\r\n")
    if before.startswith(codecs.BOM_UTF8):
        content = codecs.BOM_UTF8 + content
    if path.exists():
        write_whole(path, content, stat.S_IMODE(path.stat().st_mode), exact_mode=True)
    else:
        write_whole(path, content)


def _delete(root: Path, path: Path) -> None:
    """Removes the file, and the folders that held nothing else."""
    path.unlink()
    folder = path.parent
    while folder != root and not folder.is_symlink() and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent
