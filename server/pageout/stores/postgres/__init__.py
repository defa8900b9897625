"""The store on PostgreSQL, which several machines can share. docs/postgresql.md describes it."""
