package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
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
	log     *slog.Logger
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

// Upload takes a result's spool file to its Master's node, and returns the result to send after it.
// If the file does not get there, that result gives the lease back.
func (s *Spools) Upload(ctx context.Context, master string, r *wire.Result) *wire.Result {
	switch err := s.sendFile(ctx, master, r); {
	case err == nil:
		return r
	case ctx.Err() != nil:
		return &wire.Result{Lease: r.Lease, Cancelled: true}
	default:
		s.log.Warn("a download cannot be sent to the node that stores it", "node", master, "error", err)
		return spoolFault(r, err)
	}
}

// spoolFault gives a lease back as an own fault, so that its URL is neither failed nor fetched again and again.
func spoolFault(r *wire.Result, err error) *wire.Result {
	return &wire.Result{Lease: r.Lease, Cancelled: true, Received: r.Received, OwnFault: string(model.FaultDisk), Error: errorText(err)}
}

// errorText is valid UTF-8, as a string in a message must be. A path may not be.
func errorText(err error) string { return strings.ToValidUTF8(err.Error(), "?") }

// sendFile sends one acknowledged piece at a time.
func (s *Spools) sendFile(ctx context.Context, master string, r *wire.Result) error {
	file, err := os.Open(r.Spool)
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(r.Spool) }() // the folder is emptied at each start
	key, acks := uploadKey{master, r.Lease}, make(chan *wire.SpoolPiece, pieceTries)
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

func (s *Spools) deliverPiece(ctx context.Context, master string, piece *wire.SpoolPiece, acks <-chan *wire.SpoolPiece) error {
	for range pieceTries {
		s.sendPiece(master, piece)
		for timeout := time.After(pieceWait); timeout != nil; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-timeout:
				timeout = nil
			case ack := <-acks:
				if ack.Offset == piece.Offset && ack.Error != "" {
					return errors.New("on the Master's node: " + ack.Error)
				}
				if ack.Offset == piece.Offset {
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
			case acks.(chan *wire.SpoolPiece) <- piece:
			default:
			}
		}
		return
	}
	go func() {
		ack := &wire.SpoolPiece{Node: s.node, Lease: piece.Lease, Offset: piece.Offset}
		if err := writePiece(s.path(from, piece.Lease)+partial, piece); err != nil {
			s.log.Warn("a download from another node cannot be stored", "node", from, "error", err)
			ack.Error = errorText(err)
		}
		s.sendPiece(from, ack)
	}()
}

func writePiece(path string, piece *wire.SpoolPiece) error {
	flags := os.O_WRONLY
	if piece.Offset == 0 {
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(piece.Data, piece.Offset)
	return errors.Join(err, file.Close())
}

// claim gives a result the file that was uploaded for it. Without that file it gives the lease back.
func (s *Spools) claim(r *wire.Result, path string) *wire.Result {
	if err := os.Rename(path+partial, path); err != nil {
		s.log.Warn("a download from another node is gone", "error", err)
		return spoolFault(r, err)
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
