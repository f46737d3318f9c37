package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	pieceSize  = 1 << 20
	pieceWait  = 2 * time.Second
	pieceTries = 10
	// A file that arrives has this suffix until its result follows it, or for abandonAfter from its last piece.
	partial      = ".part"
	abandonAfter = 2 * pieceTries * pieceWait
)

// Spools carries results that are too large for memory from a Worker's node to its
// Master's. The file goes first, in pieces, and the Result follows it.
type Spools struct {
	node    string
	dir     string
	send    func(node string, e *wire.Envelope)
	uploads sync.Map // the channel for acknowledgements, by uploadKey
}

func (s *Spools) path(from string, lease uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x-%d", from, lease))
}

func (s *Spools) sendPiece(to string, piece *wire.SpoolPiece) {
	s.send(to, &wire.Envelope{Message: &wire.Envelope_SpoolPiece{SpoolPiece: piece}})
}

type uploadKey struct {
	master string
	lease  uint64
}

// Upload takes a result's spool file to its Master's node, one acknowledged piece at a time.
func (s *Spools) Upload(ctx context.Context, master string, r *wire.Result) error {
	file, err := os.Open(r.Spool)
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(r.Spool) }() // the folder is emptied at each start
	key, acks := uploadKey{master, r.Lease}, make(chan int64, pieceTries)
	s.uploads.Store(key, acks)
	defer s.uploads.Delete(key)

	buffer := make([]byte, pieceSize)
	for offset := int64(0); ; offset += pieceSize {
		n, err := file.ReadAt(buffer, offset)
		if n == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		piece := &wire.SpoolPiece{Node: s.node, Lease: r.Lease, Offset: offset, Data: buffer[:n]}
		if err := s.deliverPiece(ctx, master, piece, acks); err != nil {
			return err
		}
	}
}

func (s *Spools) deliverPiece(ctx context.Context, master string, piece *wire.SpoolPiece, acks <-chan int64) error {
	for range pieceTries {
		s.sendPiece(master, piece)
		for timeout := time.After(pieceWait); timeout != nil; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-timeout:
				timeout = nil
			case offset := <-acks:
				if offset == piece.Offset {
					return nil
				}
			}
		}
	}
	return errors.New("the Master's node does not acknowledge the download")
}

func (s *Spools) receivePiece(from string, piece *wire.SpoolPiece) {
	if len(piece.Data) == 0 {
		if acks, ok := s.uploads.Load(uploadKey{from, piece.Lease}); ok {
			select {
			case acks.(chan int64) <- piece.Offset:
			default:
			}
		}
		return
	}
	go func() {
		flags := os.O_WRONLY
		if piece.Offset == 0 {
			flags |= os.O_CREATE
		}
		file, err := os.OpenFile(s.path(from, piece.Lease)+partial, flags, 0o600)
		if err != nil {
			return
		}
		if _, err = file.WriteAt(piece.Data, piece.Offset); errors.Join(err, file.Close()) == nil {
			s.sendPiece(from, &wire.SpoolPiece{Node: s.node, Lease: piece.Lease, Offset: piece.Offset})
		}
	}()
}

// claimSpool gives a result the file that was uploaded for it. Without that file it gives the lease back.
func claimSpool(r *wire.Result, path string) *wire.Result {
	if os.Rename(path+partial, path) != nil {
		return &wire.Result{Lease: r.Lease, Cancelled: true}
	}
	r.Spool = path
	return r
}

// removeStaleUploads removes the uploads that broke off, or whose results were lost.
func removeStaleUploads(now time.Time, dir string) {
	entries, _ := os.ReadDir(dir) // what is missed now goes the next time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == partial && now.Sub(info.ModTime()) > abandonAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *Spools) removeAbandoned(ctx context.Context) {
	for sleep(ctx, abandonAfter/4) {
		removeStaleUploads(time.Now(), s.dir)
	}
}
