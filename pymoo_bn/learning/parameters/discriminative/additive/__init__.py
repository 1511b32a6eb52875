"""The first stage: log-odds that are a sum of effects, with a tuned ridge penalty."""
