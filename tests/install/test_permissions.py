"""`install` leaves a host's files and folders with the permissions that the user expects."""

import stat


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_file_is_private_in_an_ordinary_folder_and_an_old_one_keeps_its_mode(user):
    ordinary = user.home / "ordinary"
    ordinary.mkdir()
    file = user.home / ".cursor" / "mcp.json"
    user.pageout("install", "cursor")
    assert (mode_of(file), mode_of(file.parent)) == (0o600, mode_of(ordinary))
    file.write_text("{}\n")
    file.chmod(0o664)
    user.pageout("install", "cursor")
    assert "pageout" in file.read_text()
    assert mode_of(file) == 0o664
    assert list(file.parent.iterdir()) == [file]
