"""Other plugins and frameworks, older suites, and every private name of pytest that we use."""
