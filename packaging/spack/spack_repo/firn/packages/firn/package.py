from pathlib import Path

from spack_repo.builtin.build_systems.meson import MesonPackage

from spack.package import Executable, depends_on, license, requires, variant, version, working_dir


class Firn(MesonPackage):
    """A profiler for HPC jobs: it tells where a job's time went, against which limit, and how
    far each number can be trusted."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("page", default=True, description="Build the report page, for which npm downloads packages")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("meson@0.61:", type="build")
    depends_on("tomlplusplus@3.3:", type=("build", "link"))
    depends_on("gmake", type="build", when="+page")
    depends_on("node-js@18:", type="build", when="+page")
    depends_on("npm", type="build", when="+page")

    depends_on("curl")
    depends_on("elfutils@0.188:")
    depends_on("hwloc@2:")
    depends_on("iconv")
    depends_on("jansson@2.14:")
    depends_on("libiberty+pic")
    depends_on("libmd")
    depends_on("libmicrohttpd@0.9.75:")
    depends_on("libpfm4")
    depends_on("libyaml")
    depends_on("utf8proc@2.6:+shared")
    depends_on("yajl@2:")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("zycore-c")
    depends_on("zydis-shared@4")

    def install(self, spec, prefix):
        with working_dir(self.stage.source_path):
            if spec.satisfies("+page"):
                Executable("make")("build/page.js")
            Executable("scripts/install")("", prefix, extra_env={"FIRN_BUILD": self.build_directory})
