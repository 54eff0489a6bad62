package etcd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"

	"go.etcd.io/bbolt"
)

// The layout of bbolt's pages, which it keeps in an internal package.
const (
	pageHeaderSize   = 16 // id uint64, flags uint16, count uint16, overflow uint32
	elementSize      = 16 // branch: offset, key size uint32, page uint64; leaf: flags, offset, key size, value size uint32
	bucketHeaderSize = 16 // root page uint64, sequence uint64; a small bucket's page follows inline
	branchPage       = 1
	leafPage         = 2
	bucketElement    = 1
)

var native = binary.NativeEndian

// checkPages verifies that the database is a tree of pages within its file, with keys in order.
//
// bbolt's Tx.Check verifies the same, but cannot be used: etcd stores no list of
// free pages, so Check first rebuilds it, in a goroutine where damage ends the process.
func checkPages(tx *bbolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	pageSize := uint64(tx.DB().Info().PageSize)
	tree := pageTree{file: file, pageSize: pageSize, seen: make([]bool, uint64(min(info.Size(), tx.Size()))/pageSize)}
	return tree.checkPage(uint64(tx.Cursor().Bucket().Root()), nil, nil)
}

type pageTree struct {
	file     *os.File
	pageSize uint64
	seen     []bool
	// spare holds buffers to use again, so that a large database makes no garbage.
	spare [][]byte
}

// checkPage checks a page and all below it, whose keys must be at least low and less than high.
func (t *pageTree) checkPage(id uint64, low, high []byte) (err error) {
	var page []byte
	if last := len(t.spare) - 1; last >= 0 {
		page, t.spare = t.spare[last][:0], t.spare[:last]
	}
	if page, err = t.read(page, id, 1); err != nil {
		return err
	}
	if native.Uint64(page) != id {
		return corruptPage(id)
	}
	if page, err = t.read(page, id+1, uint64(native.Uint32(page[12:]))); err != nil {
		return err
	}
	err = t.checkElements(id, page, low, high)
	t.spare = append(t.spare, page)
	return err
}

// read appends count pages to buffer.
func (t *pageTree) read(buffer []byte, first, count uint64) ([]byte, error) {
	if pages := uint64(len(t.seen)); first > pages || count > pages-first {
		return nil, fmt.Errorf("page %d is past the end of the file", max(first, pages))
	}
	for id := first; id < first+count; id++ {
		if t.seen[id] {
			return nil, fmt.Errorf("page %d is used twice", id)
		}
		t.seen[id] = true
	}
	start := len(buffer)
	buffer = append(buffer, make([]byte, count*t.pageSize)...)
	_, err := t.file.ReadAt(buffer[start:], int64(first*t.pageSize))
	return buffer, err
}

func (t *pageTree) checkElements(id uint64, page, low, high []byte) error {
	elements, ok := parseElements(page)
	if !ok {
		return corruptPage(id)
	}
	for i, e := range elements {
		next := high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		if bytes.Compare(e.key, low) < 0 || next != nil && bytes.Compare(e.key, next) >= 0 {
			return fmt.Errorf("the keys of page %d are out of order", id)
		}
		var err error
		switch {
		case e.isBranch:
			err = t.checkPage(e.child, e.key, next)
		case e.isBucket:
			err = t.checkBucket(id, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *pageTree) checkBucket(id uint64, bucket []byte) error {
	if len(bucket) < bucketHeaderSize {
		return corruptPage(id)
	}
	if root := native.Uint64(bucket); root != 0 {
		return t.checkPage(root, nil, nil)
	}
	return t.checkElements(id, bucket[bucketHeaderSize:], nil, nil)
}

type element struct {
	key, value         []byte
	child              uint64
	isBranch, isBucket bool
}

// parseElements reports false unless the page is a branch or a leaf that holds all its elements.
func parseElements(page []byte) ([]element, bool) {
	if len(page) < pageHeaderSize {
		return nil, false
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeaderSize+count*elementSize > len(page) {
		return nil, false
	}
	elements := make([]element, count)
	for i := range elements {
		e, raw := &elements[i], page[pageHeaderSize+i*elementSize:]
		field := func(n int) uint64 { return uint64(native.Uint32(raw[4*n:])) }
		var offset, keySize, valueSize uint64
		if e.isBranch = kind == branchPage; e.isBranch {
			offset, keySize, e.child = field(0), field(1), native.Uint64(raw[8:])
		} else {
			e.isBucket, offset, keySize, valueSize = field(0)&bucketElement != 0, field(1), field(2), field(3)
		}
		if keySize == 0 || offset+keySize+valueSize > uint64(len(raw)) {
			return nil, false
		}
		e.key, e.value = raw[offset:][:keySize], raw[offset+keySize:][:valueSize]
	}
	return elements, true
}

func corruptPage(id uint64) error { return fmt.Errorf("page %d is corrupt", id) }
