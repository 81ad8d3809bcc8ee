"""The git repository. Its last export is what edits are measured against, whatever was committed since."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from dulwich.errors import ChecksumMismatch, FileFormatException, NotGitRepository
from dulwich.file import FileLocked
from dulwich.index import UnmergedEntries
from dulwich.object_store import iter_tree_contents
from dulwich.objects import Commit, ObjectID
from dulwich.repo import Repo

from bot.files import contents, reading
from bot.files.writing import README
from memory.errors import MnemobotError

_AUTHOR = b"mnemobot <mnemobot@localhost>"
_AS_OF = re.compile(r"^Memory as of (\S+)$", re.MULTILINE)
_TITLE = README.partition("\n")[0].encode()


class Repository:
    """It needs no git program, and runs no hook."""

    def __init__(self, folder: Path, repo: Repo) -> None:
        self.folder = folder
        self._repo = repo
        # When memory was last written here, and the text of each file that can be edited.
        self.exported_at, self.exported = self._last_export()

    def edited(self) -> dict[str, bytes | None]:
        """Return the exported files that are no longer as they were, with None for one that has gone."""
        now = {path: self._bytes_of(path) for path in self.exported}
        return {path: data for path, data in now.items() if data != self.exported[path].encode()}

    def strays(self) -> list[str]:
        """List the Markdown files that the last export did not write."""
        found = (file.relative_to(self.folder) for file in self.folder.glob("[!.]*/**/[!.]*.md"))
        return sorted({path.as_posix() for path in found}.difference(self.exported))

    def set_aside(self, now: datetime) -> str | None:
        """Commit the edits that an export would overwrite, and return the commit that has them."""
        edited = [path for path, data in self.edited().items() if data is not None]
        return self._commit(edited, "Keep edits that were not applied", now) if edited else None

    def write(self, files: Mapping[str, str], subject: str, now: datetime) -> str:
        """Replace the last export's files, and commit them. Any other file is left alone."""
        gone = set(self.exported).difference(files)
        for path in gone:
            self._file(path).unlink(missing_ok=True)
        for path, text in files.items():
            if self._bytes_of(path) != (data := text.encode()):
                file = self._file(path)
                file.parent.mkdir(parents=True, exist_ok=True)
                # Whole or not at all, since half a file would read as an edit.
                draft = self.folder / ".git" / "mnemobot-draft"
                draft.write_bytes(data)
                draft.replace(file)
        return self._commit([*gone, *files], f"{subject}\n\nMemory as of {now.isoformat()}", now)

    def _file(self, path: str) -> Path:
        file = self.folder / path
        if not file.resolve().is_relative_to(self.folder.resolve()):
            raise MnemobotError(f"{file} leads out of {self.folder}: remove the link.")
        return file

    def _bytes_of(self, path: str) -> bytes | None:
        try:
            with self._file(path).open("rb") as stream:
                return stream.read(reading.MAX_BYTES + 1)
        except FileNotFoundError:
            return None

    def _commit(self, paths: Iterable[str], message: str, now: datetime) -> str:
        repo = self._repo
        repo.get_worktree().stage(list(paths))
        commit = Commit()
        commit.tree = repo.open_index().commit(repo.object_store)
        commit.parents = [head] if (head := self._head()) else []
        commit.author = commit.committer = _AUTHOR
        commit.author_time = commit.commit_time = int(now.timestamp())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{message}\n".encode()
        repo.object_store.add_object(commit)
        repo[b"HEAD"] = commit
        return commit.id.decode()[:10]

    def _head(self) -> ObjectID | None:
        try:
            return self._repo.head()
        except KeyError:
            return None

    def _last_export(self) -> tuple[datetime | None, dict[str, str]]:
        repo = self._repo
        for entry in repo.get_walker() if self._head() else ():
            if entry.commit.author == _AUTHOR and (
                as_of := _AS_OF.search(entry.commit.message.decode(errors="replace"))
            ):
                listed = iter_tree_contents(repo.object_store, entry.commit.tree)
                texts = {
                    item.path.decode(errors="replace"): repo[item.sha].as_raw_string().decode(errors="replace")
                    for item in listed
                    if item.path and item.sha and item.path.endswith(b".md")
                }
                ours = {path: text for path, text in texts.items() if contents.labelled(text)}
                return datetime.fromisoformat(as_of[1]), ours
        return None, {}


@contextmanager
def opened(folder: Path, *, create: bool) -> Iterator[Repository]:
    """Open a folder that holds an export or, with `create`, one that is new or empty."""
    try:
        has_git = (folder / ".git").exists()
        if create and not has_git:
            _require_unused(folder)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            Repo.init(str(folder), default_branch=b"main").close()
        elif not has_git:
            raise _no_export(folder)
        with Repo(str(folder)) as repo:
            repository = Repository(folder, repo)
            if repository.exported_at is None and not create:
                raise _no_export(folder)
            if repository.exported_at is None:
                _require_unused(folder)
            yield repository
    except OSError as error:
        raise MnemobotError(f"Cannot use {error.filename or folder} ({error.strerror}): check the path.") from None
    except (FileLocked, UnmergedEntries):
        raise MnemobotError(f"git is at work in {folder}: let it finish, or finish the merge.") from None
    except (NotGitRepository, ChecksumMismatch, FileFormatException):
        raise MnemobotError(f"The git repository in {folder} is damaged: export to a new folder.") from None


def _no_export(folder: Path) -> MnemobotError:
    return MnemobotError(f"{folder} holds no export with its git history: run `mnemobot files export` first.")


def _require_unused(folder: Path) -> None:
    """A first export that was cut short has left its README."""
    readme = folder / "README.md"
    used = folder.exists() and any(not item.name.startswith(".") for item in folder.iterdir())
    if used and not ((folder / ".git").exists() and readme.is_file() and readme.read_bytes().startswith(_TITLE)):
        raise MnemobotError(f"{folder} holds other files: give a new or empty folder.")
