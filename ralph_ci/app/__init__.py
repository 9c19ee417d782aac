"""What the commands do, with no click: one lifecycle, config trust, delivery and `init`."""
