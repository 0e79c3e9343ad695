from spack_repo.builtin.packages.zydis.package import Zydis


class ZydisShared(Zydis):
    """Zydis as a shared library. Spack's own recipe builds only an archive, and firn's
    library for --count-flops loads Zydis at run time."""

    def cmake_args(self):
        return super().cmake_args() + [
            self.define("ZYDIS_BUILD_SHARED_LIB", True),
            self.define("ZYDIS_BUILD_EXAMPLES", False),
            self.define("ZYDIS_BUILD_TOOLS", False),
            self.define("ZYAN_SYSTEM_ZYCORE", True),
        ]
