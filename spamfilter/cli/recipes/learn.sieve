require ["vnd.dovecot.pipe", "vnd.dovecot.imapsieve", "copy", "environment", "variables", "regex",
  "special-use"];

# The names of folders that spamfilter knows. A dot stands for a space or a hyphen.
{{set_names}}
set "spambox" "{{spambox}}";

if environment :matches "vnd.dovecot.mailbox-from" "*" { set "source" "${1}"; }
if environment :matches "vnd.dovecot.mailbox-to" "*" { set "target" "${1}"; }
set :lower "from" "${source}";
set :lower "to" "${target}";
# Most moves have nothing to do with Junk, and are spared the slow patterns below.
if not anyof (specialuse_exists "${source}" {{junk_flag}}, specialuse_exists "${target}" {{junk_flag}},
  string :contains "${from} ${to}" [
{{junk_hints}}]) {
  stop;
}

# A name counts at any depth, and with numbers or punctuation around it.
set "separator" ".";
if string :contains "${from}${to}" "/" { set "separator" "/"; }
set "start" "(^|[${separator}])[] 0-9_.,:;!#+*=~@()[-]*";
set "end" "[] 0-9_.,:;!#+*=~@()[-]*([${separator}]|$)";

if allof (environment :is "imap.cause" "COPY", anyof (specialuse_exists "${source}" {{junk_flag}},
  string :regex "${from}" "${start}({{junk}}|${spambox})${end}")) {
  # Deleting spam, or putting it away, is no rescue. In doubt nothing is learned.
  if string :regex "${target}" "^(INBOX[${separator}])?[^${separator}]*" { set "top" "${0}"; }
  if not anyof ({{is_not_kept_by_flag}},
    string :regex "${to}" "${start}(old.)?({{discarded}})${end}",
    allof (string :regex "${to}" "{{junk}}",
      not string :regex "${to}" "^(inbox[${separator}])?({{not_junk}})$")) {
    pipe :copy "learn" ["ham"];
  }
} elsif anyof (specialuse_exists "${target}" {{junk_flag}},
  allof (string :regex "${to}" "${start}({{junk}}|${spambox})${end}",
    not string :regex "${to}" "${start}((old.)?({{discarded}})|{{not_junk}})${end}")) {
  # A mail client's rule may move what a list called spam. This only takes back a rescue.
  if header :matches "X-Spamfilter" "spam;*decided-by=*" {
    pipe :copy "learn" ["forget"];
    stop;
  }
  # An upload that carries our own verdict comes from a migration, not from the user.
  if not allof (environment :is "imap.cause" "APPEND", header :matches "X-Spamfilter" "spam;*") {
    pipe :copy "learn" ["spam"];
  }
}
