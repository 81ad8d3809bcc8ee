from tests.support import files_holding


async def test_every_step_from_a_form_to_an_erasure_can_be_typed(cli, data_dir):
    typed = [
        "/press form add",
        "street",
        "Zyxwomblat",
        "/memory-admin set @bo city Rome",
        "/memory show",
        "/memory export",
        "/memory forget-me",
    ]
    done = await cli("chat", "--user", "ana", stdin="\n".join(typed))
    assert done.code == 0
    assert all(part in done.out for part in ("street: Zyxwomblat", '"value": "Rome"', "/memory forget-me confirm"))
    typed = ["/memory-admin show @bo", "/memory forget-me confirm"]
    done = await cli("chat", "--user", "ana", "--member", stdin="\n".join(typed))
    assert "Only an admin" in done.out
    assert files_holding(data_dir, "Zyxwomblat") == []
