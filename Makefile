# Short names for `cargo xtask`, which holds the logic. See docs/development.md.

.PHONY: check demo full bench coverage

check demo full bench coverage:
	@cargo xtask $@
