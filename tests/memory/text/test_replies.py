from memory.text.replies import Said, links


def follows(*lines, seconds=10):
    """Link lines of `name: text`, each in an episode of its own, and give the number of the line that each follows."""
    talk = [
        Said(number, number * seconds, number, name, name, text, None, None)
        for number, (name, text) in enumerate((line.split(": ", 1) for line in lines), 1)
    ]
    return list(links(talk, range(len(talk) + 1)).values())


def test_plain_talk_is_one_chain():
    assert follows("Ana: hello", "Bo: hi", "Bo: lunch?", "Cy: yes") == [None, 1, 2, 3]


def test_a_long_silence_breaks_the_chain():
    assert follows("Ana: hello", "Bo: hi", seconds=7200) == [None, None]


def test_crossing_exchanges_are_kept_apart():
    talk = ["Ana: which glaze?", "Cy: is the build red?", "Bo: ana, tenmoku", "Di: @Cy yes", "Ana: why?", "Cy: thanks"]
    assert follows(*talk)[2:] == [1, 2, 3, 4]


def test_a_name_inside_a_word_addresses_nobody():
    assert follows("Ana: hello", "Cy: lunch?", "Bo: a banana") == [None, 1, 2]
