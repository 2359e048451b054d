# Short names for `cargo xtask`, which holds the logic. See docs/development.md.

.PHONY: check demo full bench

check demo full bench:
	@cargo xtask $@
