from ralph_ci.core.masking import known_secrets, mask, mask_values

__all__ = ["known_secrets", "mask", "mask_values"]
