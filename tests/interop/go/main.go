// Command main judges pfc's checkpoints and proofs with Go's sumdb packages.
// It reads one JSON question a line, and prints "ok" or the reason for refusal.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A question always has a checkpoint and its key. With Old it asks about consistency, with
// Record about inclusion, and otherwise whether Records are the whole tree.
type question struct {
	Key, Checkpoint, Old string
	Index                int64
	Record               []byte
	Records              [][]byte
	Proof                []tlog.Hash
}

func open(checkpoint, key string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return tree, err
	}
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(verifier))
	if err != nil {
		return tree, err
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != verifier.Name() {
		return tree, errors.New("not a checkpoint of this log")
	}
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err != nil {
		return tree, err
	}
	tree.Hash, err = tlog.ParseHash(lines[2])
	return tree, err
}

func rootOf(records [][]byte) (tlog.Hash, error) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for n, record := range records {
		hashes, err := tlog.StoredHashes(int64(n), record, reader)
		if err != nil {
			return tlog.Hash{}, err
		}
		stored = append(stored, hashes...)
	}
	return tlog.TreeHash(int64(len(records)), reader)
}

func judge(q question) error {
	tree, err := open(q.Checkpoint, q.Key)
	if err != nil {
		return err
	}
	if q.Old != "" {
		old, err := open(q.Old, q.Key)
		if err != nil {
			return err
		}
		return tlog.CheckTree(q.Proof, tree.N, tree.Hash, old.N, old.Hash)
	}
	if q.Record != nil {
		return tlog.CheckRecord(q.Proof, tree.N, tree.Hash, q.Index, tlog.RecordHash(q.Record))
	}
	root, err := rootOf(q.Records)
	if err == nil && root != tree.Hash {
		return errors.New("the records have another root")
	}
	return err
}

func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		var q question
		if err := input.Decode(&q); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := judge(q); err != nil {
			fmt.Printf("refused: %q\n", err)
		} else {
			fmt.Println("ok")
		}
	}
}
