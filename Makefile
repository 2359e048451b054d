# Short names for `cargo xtask`, which holds the logic. See docs/development.md.

.PHONY: check demo dist full bench coverage

check demo dist full bench coverage:
	@cargo xtask $@
