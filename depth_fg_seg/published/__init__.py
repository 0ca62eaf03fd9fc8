"""The methods `mog`, `bayesnet` and `regpre`, as their papers give them."""
