"""What several commands show their user."""
