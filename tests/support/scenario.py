"""Material for conversations with real hosts."""

RULE = "Never rename a column of the ledger table, whatever happens."
FACT = "the reporting replica heron listens on port 6439"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def write_logs(project, count, fact=FACT):
    """Files of about 3,000 tokens each, with `fact` deep inside the first. Returns their names."""
    names = [f"part{number}.log" for number in range(count)]
    for number, name in enumerate(names):
        lines = [f"worker {number} finished batch {line} of the nightly run without any trouble" for line in range(200)]
        if number == 0:
            lines[120] = fact
        (project / name).write_text("\n".join(lines) + "\n")
    return names


def stored_bytes(store):
    return b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
