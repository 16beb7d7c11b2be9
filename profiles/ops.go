package profiles

// opsProfiles gives the profiles that the user chose, and their own host grants.
func opsProfiles(*Settings) ([]Profile, error) { return nil, nil }
