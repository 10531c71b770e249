"""Compiles every module that has a ``.pxd`` file beside it. All else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

CHECKED = bool(os.environ.get("DSEP_BOUNDS_CHECKS"))


class BuildAllOrNone(build_ext):
    """Compiled modules call each other in C, so a partial set could not be imported."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        self.extensions = self.distribution.ext_modules

    def build_extensions(self) -> None:
        try:
            super().build_extensions()
        except (BaseError, CCompilerError) as error:
            print(f"dsep: could not compile ({error}); the kernels will be interpreted", file=sys.stderr)
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions.clear()


def extension(declarations: Path) -> Extension:
    return Extension(
        ".".join(declarations.relative_to("src").with_suffix("").parts),
        [declarations.with_suffix(".py").as_posix()],
        extra_compile_args=[] if os.name == "nt" else ["-O3", "-g0"],
    )


setup(
    cmdclass={"build_ext": BuildAllOrNone},
    ext_modules=cythonize(
        [extension(path) for path in sorted(Path("src").rglob("*.pxd"))],
        build_dir="build/checked" if CHECKED else "build/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,  # C types come from the .pxd; annotations are for mypy.
            "infer_types": True,
            "auto_pickle": False,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
        },
    ),
)
