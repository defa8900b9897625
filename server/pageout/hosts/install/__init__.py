"""Registering Pageout with a host. Nothing on a hook's path imports this package."""
