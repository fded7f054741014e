"""The database: schema, migrations and all SQL. It holds jobs, and the verdicts made of them."""
