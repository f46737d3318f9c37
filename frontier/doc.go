// Package frontier decides which URL is fetched next, and when: scope, the seen set,
// queues, politeness, robots.txt, retries and recrawl.
//
// A [Frontier] is a state machine. It is given the time, does no I/O and is not safe
// for concurrent use. What it wants stored leaves by [Frontier.Flush]; what it wants
// read, by [Frontier.Reads]. The caller performs both in the order that it took them,
// so a read always sees the flushes before it.
//
// # Where to start
//
// Frontier only passes calls on to its parts, which are packages under internal. [New]
// shows what each part is given. To follow one URL, read them in this order:
//
//  1. partition has the data: a partition's hosts, their origins, and each origin's queues.
//  2. admission takes a seed from [Frontier.Receive], or a page's link, and queues it if
//     it is new and within the rules of package scope. It alone has the seen set. A link
//     for a partition elsewhere waits in the outbox, for [Frontier.NextBatches]. Once
//     part of the seen set is on disk, a link may first wait for a batch, as a candidate.
//  3. scheduler says which host is due. It keeps delays, back-offs, budgets and leases.
//  4. dispatch makes the lease for [Frontier.Next], once cache has the host's queue in
//     memory and robotstxt has its rules.
//  5. results takes the answer from [Frontier.Finish]: it retries, follows a redirect, or
//     hands the links to admission and the URL to outcomes.
//  6. outcomes writes the line of output, and leaves a record in history, from which
//     report answers [Frontier.Why].
//  7. commit has collected all those changes, and [Frontier.Flush] takes them as one.
//
// With a [[login]], logingate stands before steps 4 and 5, and applies the rules of package login.
//
// Admission remembers the links that it turns away. When the rules change, review judges
// those and the queues again. When there are too many hosts, residency moves some out of memory.
//
// The package serves package actors, which is the API for other programs.
package frontier
