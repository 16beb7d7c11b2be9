package setting

// Images, sound and video.
var (
	Media    = Switch(Entry{Name: "NULLRAY_MEDIA", Default: "1", Group: GroupHarness, Help: "send attached images, audio and video"})
	MediaMax = Size(Entry{Name: "NULLRAY_MEDIA_MAX", Arg: "SIZE", Default: "15M", Group: GroupHarness, Help: "cap on one attached file"})
	// MediaTurns counts the user's messages, the newest included.
	MediaTurns = Int(Entry{Name: "NULLRAY_MEDIA_TURNS", Arg: "N", Group: GroupHarness,
		Help: "for how many of your turns an attachment is sent; by default for as long as a request can hold it"}, 1, 1000)
)

// MediaFlags attach files to the first prompt. All but --media want one kind.
var MediaFlags = [...]Setting[[]string]{
	Repeated(Entry{Flag: "image", Arg: "FILE", Group: GroupPrint, Help: "attach an image"}),
	Repeated(Entry{Flag: "audio", Arg: "FILE", Group: GroupPrint, Help: "attach a sound"}),
	Repeated(Entry{Flag: "video", Arg: "FILE", Group: GroupPrint, Help: "attach a video"}),
	Repeated(Entry{Flag: "media", Arg: "FILE", Group: GroupPrint, Help: "attach an image, a sound or a video"}),
}
