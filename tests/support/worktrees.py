"""Real Git repositories and worktrees."""


def git(box, *arguments, cwd=None):
    box.run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)], cwd=cwd)


def make_repository(box, folder):
    folder.mkdir(exist_ok=True)
    git(box, "init", cwd=folder)
    git(box, "commit", "--allow-empty", "-m", "Start", cwd=folder)
    return folder


def add_worktree(box, name):
    """A worktree beside the sandbox's project, which becomes a repository."""
    if not (box.project / ".git").exists():
        make_repository(box, box.project)
    folder = box.project.parent / name
    git(box, "worktree", "add", folder)
    return folder
