"""What the commands do, with no click: one lifecycle, config trust, the audit and delivery."""
