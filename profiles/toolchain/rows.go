package toolchain

// A kind of toolchain is told by any of its signs. installed are its folders that people put nothing in.
type kind struct{ signs, installed []string }

func kinds() []kind {
	return []kind{
		{[]string{"pyvenv.cfg"}, []string{"lib*/python3*", "lib/pypy3*", "include", "share"}},
		{[]string{"conda-meta"}, []string{"conda-meta", "pkgs", "envs", "lib", "libexec", "include", "share", "man", "*-conda*-linux-gnu"}},
		{[]string{"pkg/tool"}, []string{"api", "doc", "lib", "misc", "pkg", "src", "test"}},             // Go
		{[]string{"jmods", "lib/modules"}, []string{"demo", "include", "jmods", "legal", "lib", "man"}}, // Java
		{[]string{"bin/m2.conf", "init.d/readme.txt"}, []string{"docs", "lib/plugins", "src"}},          // Maven, Gradle
	}
}

// languageTrees are large, and hold keys for their own tests.
func languageTrees() []string {
	return []string{
		"lib*/python?.*", "lib/pypy*", "lib/ruby", "lib/perl5", "lib/gcc", "lib/clang", "lib/rustlib", "lib/jvm", "lib/erlang", "lib/ghc*",
		"lib/ocaml", "lib/julia", "lib/zig", "lib/R", "lib/cmake", "include/node", "include/python*", "include/c++", "include/boost",
	}
}

func libraryPaths() []string {
	return []string{
		"$LD_LIBRARY_PATH", "$LIBRARY_PATH", "$CPATH", "$C_INCLUDE_PATH", "$CPLUS_INCLUDE_PATH", "$PYTHONPATH", "$NODE_PATH", "$CLASSPATH",
		"$PERL5LIB", "$PIP_FIND_LINKS", "$UV_FIND_LINKS",
	}
}

func condaEnvironments() []string {
	return []string{
		"$CONDA_ENVS_PATH", "$MAMBA_ROOT_PREFIX/envs", "$CONDA_EXE/../../envs", "~/.conda/envs", "~/miniforge3/envs", "~/miniconda3/envs",
		"~/anaconda3/envs", "~/micromamba/envs", "~/.local/share/mamba/envs",
	}
}
