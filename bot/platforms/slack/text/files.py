"""The files of a message, in each of Slack's modes."""

from bot.platforms.slack.text.markup import Json, lines, link, literal, whole
from bot.protocol.events import File

_CANVAS = frozenset({"canvas", "quip"})
# Their download is an internal format, so only the preview is read.
_POSTS = frozenset({"post", "space", "docs"})


def is_stub(file: Json) -> bool:
    """Tell whether a file must be looked up, as those in a Slack Connect channel must."""
    return file.get("file_access") == "check_file_info" and not file.get("name")


def is_deleted(file: Json) -> bool:
    """Tell whether a file is only the mark that a deleted one leaves."""
    return file.get("mode") == "tombstone"


def download_of(file: Json) -> File | str:
    """Return how to read a file, or else a phrase for it. The bot posts that, so it holds nobody's words."""
    name = whole(str(file.get("name") or file.get("title") or ""))
    title, file_id = whole(str(file.get("title") or name)), str(file.get("id") or "")
    kinds = {str(file.get("mode")), str(file.get("filetype"))}
    url = str(file.get("url_private_download") or file.get("url_private") or "")
    if is_deleted(file):
        found: File | str = "a deleted file"
    elif "hidden_by_limit" in kinds:
        found = "a file that Slack's free plan hides"
    elif not name:
        found = "a file that Slack does not show to apps"
    elif file.get("is_external") or "external" in kinds:
        found = "a file that is kept outside Slack"
    elif kinds & _CANVAS:
        found = File(f"{title}.html", str(file.get("url_private") or url), "text/html", id=file_id)
    elif "list" in kinds:
        url = str(file.get("list_csv_download_url") or "")
        found = File(f"{title}.csv", url, "text/csv", id=file_id) if url else "a list"
    elif kinds & _POSTS:
        found = "the rest of a post"
    elif file.get("vtt"):
        # Clips are all named alike, and a document replaces an earlier one of its name.
        found = File(f"{name} {file_id}.vtt", str(file["vtt"]), "text/vtt", id=file_id)
    else:
        size = file.get("size")
        media_type = str(file.get("mimetype") or "application/octet-stream")
        found = File(name, url, media_type, size if isinstance(size, int) else 0, file_id)
    return found


def shown_of(file: Json) -> tuple[str, str]:
    """Return a label, and as markup what Slack shows of a file without opening it, apart from its name."""
    name, title = str(file.get("name") or ""), str(file.get("title") or "")
    if file.get("mode") == "email":
        people = (f"{key.title()}: {_addresses(file[key])}" for key in ("from", "to", "cc") if file.get(key))
        body = file.get("plain_text") or file.get("preview_plain_text")
        enclosed = (f"Attached: {literal(each.get('filename'))}" for each in file.get("attachments") or ())
        return "email", lines([*people, literal(file.get("subject") or title), literal(body), *enclosed])
    if spoken := ((file.get("transcription") or {}).get("preview") or {}).get("content"):
        return "transcript", literal(spoken) + "…" * bool(file["transcription"]["preview"].get("has_more"))
    if file.get("is_external") or file.get("mode") == "external":
        return "linked file", link(file.get("external_url") or file.get("url_private"), title or name)
    if str(file.get("mode")) in _POSTS:
        return "post", lines([literal(title), literal(file.get("preview"))])
    if file.get("mode") == "list" and not file.get("list_csv_download_url"):
        return "list", literal(title)
    # Slack makes a title from the name, unless someone gives one.
    is_given = str(file.get("mode")) not in {*_CANVAS, "list"} and name and _letters(title) not in _letters(name)
    return "file's caption", lines([literal(title) if is_given else "", literal(file.get("alt_txt"))])


def _addresses(people: list[Json]) -> str:
    return ", ".join(literal(person.get("original") or person.get("address")) for person in people)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
