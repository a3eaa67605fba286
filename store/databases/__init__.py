"""What differs between Postgres and SQLite, their URLs, and upgrading their tables."""
