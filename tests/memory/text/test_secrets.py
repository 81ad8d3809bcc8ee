import pytest

from memory.text.secrets import MASK, mask_secrets

BODY = "a1B2c3D4e5" * 4
TOKENS = [
    *(prefix + BODY for prefix in ("sk-", "sk-proj-", "ghp_", "github_pat_", "xoxb-", "xapp-1-", "hf_", "AIza")),
    "sk_" + "live_" + BODY,
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"M{BODY[:24]}.{BODY[:6]}.{BODY}",
    "-----BEGIN RSA PRIVATE " + f"KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE " + "KEY-----",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_token_is_masked_and_the_words_around_it_stay(token):
    assert mask_secrets(f"use `{token}`, please") == f"use `{MASK}`, please"


@pytest.mark.parametrize(
    "form",
    ["postgres://ana:{}@db.example/x", "Authorization: Bearer {}", "API_KEY={}", '"password": "{}"', "/a?key={}&b=1"],
)
def test_a_credential_is_masked_by_its_place(form):
    assert mask_secrets(form.format(BODY)) == form.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "123e4567-e89b-12d3-a456-426614174000",
        "ticket OPS-48213 on https://example.org:8080/a@b",
        "let token = lexer.next_token_from_stream2();",
        "the task-runner-with-a-very-long-name-2 failed",
    ],
)
def test_ids_and_code_are_left_alone(text):
    assert mask_secrets(text) == text
