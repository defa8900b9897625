"""Write sqlalchemy-migration.json, a scripted session. No model took part and no command in it was run.

python transcripts/make_sample.py
"""

import difflib
import json
from pathlib import Path
from typing import NamedTuple

import sample_project as project
import sample_texts as texts

PACKAGES = list(project.PACKAGES)
ROOT = "/srv/shop"


class Use(NamedTuple):
    tool: str
    arguments: dict
    output: str
    failed: bool = False


class Script:
    """Keeps the files that the agent edits, so that reads, edits and diffs agree with each other."""

    def __init__(self) -> None:
        self.messages: list[dict] = []
        self.files = {"shop/db.py": texts.DB_MODULE, "docs/database.md": texts.DATABASE_NOTES}
        self.files["requirements.txt"] = "alembic==1.13.2\npsycopg2==2.9.9\npytest==8.3.3\nSQLAlchemy==1.4.54\n"
        for package in PACKAGES:
            self.files[f"shop/{package}/models.py"] = project.models_file(package)
            self.files[f"shop/{package}/queries.py"] = project.queries_file(package, fault_in(package).old)
            self.files[f"tests/{package}/test_queries.py"] = project.tests_file(package)
        self.originals = dict(self.files)

    def user(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    def step(self, text: str, *uses: Use) -> None:
        calls, results = [], []
        for index, use in enumerate(uses):
            call_id = f"toolu_{len(self.messages):03}_{index}"
            calls.append({"type": "tool_use", "id": call_id, "name": use.tool, "input": use.arguments})
            flag = {"is_error": True} if use.failed else {}
            results.append({"type": "tool_result", "tool_use_id": call_id, "content": use.output, **flag})
        self.messages.append({"role": "assistant", "content": [{"type": "text", "text": text}, *calls]})
        if results:
            self.messages.append({"role": "user", "content": results})

    def read(self, path: str) -> Use:
        numbered = (f"{number:4}\t{line}" for number, line in enumerate(self.files[path].splitlines(), 1))
        return Use("Read", {"file_path": f"{ROOT}/{path}"}, "\n".join(numbered))

    def edit(self, path: str, old: str, new: str) -> Use:
        assert self.files[path].count(old) == 1, (path, old)
        self.files[path] = self.files[path].replace(old, new)
        arguments = {"file_path": f"{ROOT}/{path}", "old_string": old, "new_string": new}
        return Use("Edit", arguments, f"Updated {ROOT}/{path}.")

    def diff(self, path: str) -> Use:
        versions = (files[path].splitlines() for files in (self.originals, self.files))
        lines = difflib.unified_diff(*versions, f"a/{path}", f"b/{path}", lineterm="", n=1)
        return bash(f"git diff -U1 {path}", "\n".join(lines))

    def grep(self, text: str, *paths: str) -> Use:
        hits = [
            f"{path}:{number}:{line}"
            for path in sorted(paths)
            for number, line in enumerate(self.files[path].splitlines(), 1)
            if text in line
        ]
        return bash(f"grep -HnF '{text}' {' '.join(paths)} || echo 'no matches'", "\n".join(hits) or "no matches")


def bash(command: str, output: str, failed: bool = False) -> Use:
    return Use("Bash", {"command": command}, output, failed)


def todos(done: int) -> Use:
    items = ["Upgrade SQLAlchemy and shop/db.py", *(f"Migrate shop/{package}" for package in PACKAGES)]
    items.append("Run the whole suite and alembic check")
    states = ["completed"] * done + ["in_progress"] + ["pending"] * len(items)
    listed = [{"content": item, "status": state} for item, state in zip(items, states, strict=False)]
    return Use("TodoWrite", {"todos": listed}, "The to-do list was updated.")


def fault_in(package: str) -> texts.Fault:
    parent, child, *_ = project.models(package)
    fault = texts.FAULTS[PACKAGES.index(package) % len(texts.FAULTS)]
    return texts.Fault(*(text.format(**parent.words, children=child.table) for text in fault))


def tests_of(package: str) -> list[str]:
    names = sorted((name for model in project.models(package) for name in model.tests()), key=lambda n: "queries" in n)
    return [*names, f"tests/{package}/test_queries.py::test_{package}_summary"]


def run_tests(script: Script, package: str) -> Use:
    """The last test fails for as long as the package's fault is in its file."""
    names, fault, path = tests_of(package), fault_in(package), f"shop/{package}/queries.py"
    failed = fault.old in script.files[path]
    lines = [" test session starts ".center(80, "="), f"rootdir: {ROOT}", f"collected {len(names)} items", ""]
    for number, name in enumerate(names, 1):
        outcome = "FAILED" if failed and name == names[-1] else "PASSED"
        lines.append(f"{name} {outcome} [{100 * number // len(names):3}%]")
    if failed:
        lines += ["", " FAILURES ".center(80, "="), f" test_{package}_summary ".center(80, "_")]
        for frame, function in ((f"tests/{package}/test_queries.py", "test_"), (path, "")):
            source = script.files[frame].splitlines()
            lines += [f"{frame}:{len(source)}: in {function}{package}_summary", source[-1]]
        lines += [f"E   {fault.error}", " short test summary info ".center(80, "="), f"FAILED {names[-1]}"]
    counts = f"1 failed, {len(names) - 1} passed" if failed else f"{len(names)} passed"
    lines.append(f" {counts} in {2 + len(package) * 0.17 + failed * 0.4:.2f}s ".center(80, "="))
    return bash(f"pytest -v --tb=short tests/{package}", "\n".join(lines), failed)


def run_suite() -> Use:
    lines = [f"tests/{package} {'.' * len(tests_of(package))}" for package in PACKAGES]
    return bash("pytest", "\n".join([*lines, f"{sum(len(tests_of(name)) for name in PACKAGES)} passed in 31.48s"]))


def prepare(script: Script) -> None:
    sizes = "\n".join(f"{len(text.splitlines()):5} {path}" for path, text in sorted(script.files.items()))
    all_models = [f"shop/{package}/models.py" for package in PACKAGES]
    script.user(texts.TASK)
    script.step(
        "I will look at the layout and find the models first.",
        bash("git ls-files docs shop tests requirements.txt | xargs wc -l", sizes),
        script.grep("(Base):", *all_models),
    )
    script.step(
        "There are ten packages of four models. Next, the shared set-up and its notes.",
        *map(script.read, ("shop/db.py", "docs/database.md", "requirements.txt")),
    )
    script.step(
        "Before any change I want a baseline, and a look at the legacy queries of a few packages.",
        run_suite(),
        script.grep("session.query", *(f"shop/{package}/queries.py" for package in PACKAGES[:3])),
    )
    script.step(
        "The suite passes on 1.4. I will record the table names, which must not change, and write the plan.",
        script.grep("__tablename__", *all_models),
        todos(0),
    )
    script.step(
        "Now the upgrade itself, with the new declarative base.",
        script.edit("requirements.txt", "SQLAlchemy==1.4.54", "SQLAlchemy==2.0.36"),
        script.edit("shop/db.py", texts.OLD_BASE_IMPORT, texts.NEW_BASE_IMPORT),
        script.edit("shop/db.py", texts.OLD_BASE, texts.NEW_BASE),
        bash("pip install -r requirements.txt | tail -1", "Successfully installed SQLAlchemy-2.0.36"),
    )
    script.step("2.0.36 is installed. I will check the edit and move on.", script.diff("shop/db.py"), todos(1))


def migrate(script: Script, package: str, commit: bool) -> None:
    models, fault = project.models(package), fault_in(package)
    tables, queries = f"shop/{package}/models.py", f"shop/{package}/queries.py"
    script.step(f"Next is {package}: {', '.join(model.name for model in models)}.", script.read(tables))
    script.step(
        f"I will annotate the four {package} models. A nullable column gets `| None`, so the schema stays the same.",
        script.edit(tables, *project.MODEL_IMPORTS),
        *(script.edit(tables, model.fields(modern=False), model.fields(modern=True)) for model in models),
    )
    script.step(
        f"The models are done. Now the queries of {package}, and their tests.",
        script.read(queries),
        script.read(f"tests/{package}/test_queries.py"),
    )
    script.step(
        f"{queries} has {script.files[queries].count('session.query')} session.query calls. I will rewrite them.",
        script.edit(queries, *project.QUERY_IMPORTS),
        *(script.edit(queries, model.queries(modern=False), model.queries(modern=True)) for model in models),
    )
    script.step(
        f"I will review that diff and run the {package} tests.",
        script.diff(queries),
        run_tests(script, package),
    )
    script.step(
        f"test_{package}_summary fails: {fault.diagnosis}.",
        script.edit(queries, fault.old, fault.new),
        run_tests(script, package),
    )
    message = f"sa2: migrate {package}"
    committed = [bash(f'git commit -q -m "{message}" shop/{package} && git log -1 --format=%s', message)]
    script.step(
        f"All {len(tests_of(package))} {package} tests pass. A last look at the models for any changed name.",
        script.diff(tables),
        *(committed if commit else ()),
        todos(PACKAGES.index(package) + 2),
    )


def finish(script: Script) -> None:
    script.step(
        "All ten packages are migrated. I will search for anything left over.",
        script.grep("session.query", *(f"shop/{package}/queries.py" for package in PACKAGES)),
        script.grep("= Column(", *(f"shop/{package}/models.py" for package in PACKAGES)),
    )
    script.step(
        "Nothing is left. Last, the whole suite and the schema check.",
        run_suite(),
        bash("alembic check", "No new upgrade operations detected."),
        todos(len(PACKAGES) + 2),
    )
    script.step(
        "The migration is finished. All 40 models use Mapped and mapped_column, no session.query call remains, the "
        "whole suite passes on SQLAlchemy 2.0.36, and alembic check finds no difference in the schema. The last five "
        "packages are committed one by one, and nothing is pushed."
    )


def build() -> Script:
    script = Script()
    prepare(script)
    for package in PACKAGES[:5]:
        migrate(script, package, commit=False)
    script.step(
        f"Halfway: {', '.join(PACKAGES[:5])} are on 2.0 and their tests pass. Each had one 1.4 idiom in its summary "
        f"query that only the tests showed. Left to do: {', '.join(PACKAGES[5:])}. Nothing is committed. Shall I go on?"
    )
    script.user(texts.MIDWAY)
    for package in PACKAGES[5:]:
        migrate(script, package, commit=True)
    finish(script)
    return script


if __name__ == "__main__":
    session = {"system": texts.SYSTEM, "messages": build().messages}
    Path(__file__).with_name("sqlalchemy-migration.json").write_bytes(json.dumps(session, indent=1).encode() + b"\n")
