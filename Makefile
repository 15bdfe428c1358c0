# Both targets find Go 1.26, or fetch it. Only Rust must be installed.
WITH_GO := scripts/with-go

.PHONY: demo test

# Builds gallop, builds examples/site with it, starts the site, fetches a page and prints the build time.
demo:
	@$(WITH_GO) cargo xtask demo

test:
	$(WITH_GO) cargo test --workspace
	$(WITH_GO) cargo xtask conformance --slice --gallop $(or $(CARGO_TARGET_DIR),target)/debug/gallop
