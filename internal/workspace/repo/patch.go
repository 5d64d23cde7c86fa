package repo

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // git object ID, not used for security
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

// maxTextPatchSize is the size above which a file gets a binary patch, since a line diff takes too much memory.
const maxTextPatchSize = 16 << 20

var (
	gitModes    = map[workspace.Mode]string{workspace.Regular: "100644", workspace.Executable: "100755", workspace.Symlink: "120000"}
	nameEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// WritePatch writes how the workspace differs from the snapshot, excluding inputs, as a patch for git apply. It writes
// nothing if nothing differs.
func (s Source) WritePatch(ctx context.Context, w *workspace.Workspace, out io.Writer) error {
	buffered, changes := bufio.NewWriter(out), w.ChangesFromBase()
	for _, name := range changes.ListPathsDeletionsFirst() {
		if edict.IsWithin(name, edict.InputsDir) {
			continue
		}
		fileChanges := []workspace.Change{changes[name]}
		// A patch cannot convert between a file and a symlink, so this is a deletion and a creation.
		if from, to := fileChanges[0].From, fileChanges[0].To; from.Exists() && to.Exists() && (from.Mode == workspace.Symlink) != (to.Mode == workspace.Symlink) {
			fileChanges = []workspace.Change{{From: from}, {To: to}}
		}
		for _, change := range fileChanges {
			if err := s.writeFilePatch(ctx, w, buffered, name, change); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}

// writeFilePatch ignores write errors, because out retains the first one for Flush.
func (s Source) writeFilePatch(ctx context.Context, w *workspace.Workspace, out *bufio.Writer, name string, change workspace.Change) error {
	_, _ = out.WriteString(formatPatchHeader(name, change))
	if change.From.Hash == change.To.Hash {
		return nil
	}
	before, after, err := w.ReadVersions(ctx, change)
	if err != nil {
		return err
	}
	index := "index " + s.computeBlobID(change.From, before) + ".." + s.computeBlobID(change.To, after)
	if change.From.Exists() && change.To.Exists() && change.From.Mode == change.To.Mode {
		index += " " + gitModes[change.To.Mode]
	}
	_, _ = out.WriteString(index + "\n")
	if isBinary(before) || isBinary(after) {
		_, _ = out.WriteString("GIT binary patch\n")
		writeBinaryLiteral(out, after)
		writeBinaryLiteral(out, before) // for git apply --reverse
	} else {
		_, _ = out.WriteString(formatTextPatch(name, change, before, after))
	}
	return nil
}

func formatPatchHeader(name string, change workspace.Change) string {
	text := "diff --git " + quotePath("a/"+name) + " " + quotePath("b/"+name) + "\n"
	from, to := gitModes[change.From.Mode], gitModes[change.To.Mode]
	switch {
	case !change.From.Exists():
		text += "new file mode " + to + "\n"
	case !change.To.Exists():
		text += "deleted file mode " + from + "\n"
	case from != to:
		text += "old mode " + from + "\nnew mode " + to + "\n"
	}
	return text
}

func formatTextPatch(name string, change workspace.Change, before, after []byte) string {
	hunks := workspace.FormatHunks(before, after)
	if hunks == "" {
		return ""
	}
	from, to := "/dev/null", "/dev/null"
	if change.From.Exists() {
		from = quotePath("a/" + name)
	}
	if change.To.Exists() {
		to = quotePath("b/" + name)
	}
	return "--- " + from + "\n+++ " + to + "\n" + hunks
}

// quotePath quotes a clean path, which has no control characters, so that git can parse where it ends.
func quotePath(name string) string {
	if strings.ContainsAny(name, ` "\`) {
		return `"` + nameEscaper.Replace(name) + `"`
	}
	return name
}

func isBinary(content []byte) bool {
	return len(content) > maxTextPatchSize || bytes.IndexByte(content, 0) >= 0
}

func (s Source) computeBlobID(file workspace.File, content []byte) string {
	id := s.computeObjectID("blob", content)
	if !file.Exists() {
		return strings.Repeat("0", len(id))
	}
	return id
}

func (s Source) computeObjectID(kind string, content []byte) string {
	sum := sha1.New() //nolint:gosec // git object ID, not used for security
	if s.UsesSHA256 {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "%s %d\x00", kind, len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// writeBinaryLiteral writes content as git's binary hunk: deflated, in lines of base 85 that begin with their length.
func writeBinaryLiteral(out *bufio.Writer, content []byte) {
	const (
		lengthChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits      = "0123456789" + lengthChars + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, _ = deflater.Write(content) // a buffer cannot fail
	_ = deflater.Close()
	_, _ = fmt.Fprintf(out, "literal %d\n", len(content))
	var line []byte
	for chunk := range slices.Chunk(deflated.Bytes(), len(lengthChars)) {
		line = append(line[:0], lengthChars[len(chunk)-1])
		for group := range slices.Chunk(chunk, 4) {
			var value uint32
			for i, b := range group {
				value |= uint32(b) << (24 - 8*i)
			}
			for weight := uint32(85 * 85 * 85 * 85); weight > 0; weight /= 85 {
				line = append(line, digits[value/weight%85])
			}
		}
		_, _ = out.Write(append(line, '\n'))
	}
	_ = out.WriteByte('\n')
}
