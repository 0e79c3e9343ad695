# The front door. Meson builds the C, esbuild the page.
PREFIX ?= /usr/local
WEB_BIN := web/node_modules/.bin
WEB_MODULES := web/node_modules/.package-lock.json

.PHONY: all programs page demo test lint accuracy platforms bench fuzz install package clean FORCE
.NOTPARALLEL:

all: programs page

build/build.ninja:
	@scripts/setup --check build
	meson setup build

build/sanitized/build.ninja: build/build.ninja
	meson setup build/sanitized -Db_sanitize=address,undefined -Doptimization=0

# An MPI that has been installed since the first build gets its adapter too.
build/mpis: FORCE | build/build.ninja
	@found=$$(command -v mpicc.openmpi; command -v mpicc.mpich); [ "$$found" = "$$(cat $@ 2>/dev/null)" ] || \
	{ meson setup --reconfigure build >/dev/null && echo "$$found" >$@; }

programs: build/mpis
	ninja -C build

page:
	@if scripts/setup --check page 2>/dev/null; then $(MAKE) --no-print-directory build/page.js; \
	else echo "Node 18 or later and npm were not found: firn is built without its report page."; fi

$(WEB_MODULES): web/package-lock.json
	cd web && npm ci

build/page.js: $(WEB_MODULES) $(wildcard web/src/* web/src/*/*)
	$(WEB_BIN)/esbuild web/src/page.tsx --bundle --minify --target=es2021 --outdir=build --log-level=warning

build/heat: examples/heat.c
	$(CC) -O2 -g $< -o $@ -lm

demo:
	@scripts/setup build page
	@$(MAKE) --no-print-directory all build/heat
	build/firn run -- build/heat

test:
	@scripts/setup build page mpi package test
	@scripts/setup torch || echo "The tests that need PyTorch will be skipped."
	@scripts/cuda-headers || echo "The tests of --gpu will be skipped."
	@$(MAKE) --no-print-directory all build/sanitized/build.ninja
	scripts/test

lint:
	@scripts/setup build page mpi package test lint
	@scripts/cuda-headers || echo "The programs that need CUDA's headers will be skipped."
	@$(MAKE) --no-print-directory build/build.ninja $(WEB_MODULES)
	scripts/lint

accuracy:
	@scripts/setup build page mpi test
	@$(MAKE) --no-print-directory all
	scripts/pythons
	scripts/accuracy

platforms:
	@scripts/setup build page mpi package test platforms
	@scripts/cuda-headers || echo "The test of --gpu will be skipped."
	@$(MAKE) --no-print-directory all
	bats --timing tests/platforms

bench:
	@scripts/setup build page mpi bench
	@$(MAKE) --no-print-directory all
	scripts/pythons
	bench/run

fuzz:
	@scripts/setup build fuzz
	scripts/fuzz

install: all
	scripts/install "$(DESTDIR)" "$(PREFIX)"

package:
	@scripts/setup build page mpi package
	@$(MAKE) --no-print-directory all
	scripts/package

clean:
	rm -rf build web/node_modules
