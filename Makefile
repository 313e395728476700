# Everything is set up in .venv. It takes only Python, make and a C/C++ compiler.
# The interpreter is the version in .python-version, unless `make PYTHON=...` names another.
PYTHON = $$(scripts/find-python $$(cat .python-version))
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python .venv $(PIP_FLAGS)
PACKAGE_SOURCES := setup.py scripts/build_interfaces.py $(wildcard msg/* srv/* interfaces/*/msg/* launch/*.py)

# The venv has a ROS of its own, which a sourced ROS install would shadow.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
unexport ROS_DISTRO RMW_IMPLEMENTATION LD_LIBRARY_PATH
# Most installed modules are never imported, so bytecode is written on first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install lint reference benchmark

demo: install
	$(BIN)/ontogeny demo $(ARGS)

# The live tests mostly wait, so several files run at once.
test: install .venv/.test
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

install: .venv/.dependencies
	@$(MAKE) --silent --jobs 2 .venv/.package .venv/.compiled

lint: install .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/python -m ontogeny_tools.cli.reference > docs/reference.md

benchmark: install .venv/.benchmark
	$(BIN)/python -m benchmarks.run $(ARGS)

.venv/.created: .python-version
	@python="$(PYTHON)" && echo "Creating .venv with $$python" && "$$python" -m venv --clear .venv
	touch $@

$(BIN)/uv: .venv/.created
	$(BIN)/pip install --quiet $(PIP_FLAGS) uv
	touch $@

.venv/.dependencies: $(BIN)/uv pyproject.toml
	@echo "Installing ROS 2, building the messages and compiling. This takes two minutes, once."
	$(INSTALL) --requirements pyproject.toml
	touch $@

.venv/.package: .venv/.dependencies $(PACKAGE_SOURCES)
	$(INSTALL) --no-deps --reinstall-package ontogeny --editable .
	$(BIN)/python -m compileall -q src
	@# Writes the bytecode of the nodes' imports once, instead of in each node at its first start.
	$(BIN)/python -c 'import ontogeny_tools.launch.executables as e; e.explain_missing_ros() or e.load_node_specs()'
	touch $@

# This runs while the package is built, so it cannot use the `ontogeny` executable.
.venv/.compiled: .venv/.dependencies
	PYTHONPATH=src $(BIN)/python -m ontogeny_tools.cli.main compile $(COMPILE_FLAGS)
	touch $@

.venv/.test .venv/.lint .venv/.benchmark: .venv/.%: .venv/.dependencies
	$(INSTALL) --requirements pyproject.toml --group $*
	touch $@
