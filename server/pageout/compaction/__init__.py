"""Pure: a conversation and a budget in, a plan out."""
