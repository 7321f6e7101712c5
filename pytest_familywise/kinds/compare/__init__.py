"""What the kinds that compare two samples share."""
