"""The `pageout` command."""

import sys


def main() -> None:
    # Hooks run often and must fail open, so they skip the argument parser and its exit code 2.
    if sys.argv[1:2] == ["hook"]:
        from pageout.hosts import hook

        sys.exit(hook.main(sys.argv[2:]))
    from pageout.cli import cli

    cli(prog_name="pageout")


if __name__ == "__main__":
    main()
