package git

import "context"

// ConvertedArgs has git list the tracked files that an attribute gives a filter, an encoding or $Id$.
func ConvertedArgs() []string {
	return []string{"ls-files", "-z", "--", ".", ":(exclude,attr:!filter !ident !working-tree-encoding)"}
}

// Converted lists those in the workspace. Their blobs may differ from them in any way.
func Converted(ctx context.Context, in Cell) ([]string, error) {
	repo, err := Open(ctx, in, ".")
	if err != nil {
		return nil, err
	}
	paths, err := repo.Output(ctx, ConvertedArgs()...)
	return Fields(paths), err
}
