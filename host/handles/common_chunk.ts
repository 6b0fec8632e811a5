// The modules that a page's first load shares with the code that it loads on demand.
//
// esbuild, which is Deno's bundler too, makes a chunk for each combination of on-demand modules that
// reaches a file. So each of those imports this list, and the shared files make one chunk, which
// takes one request and compresses better. List only what `RuntimeClient` loads anyway.
import "../../protocol/access/directory.ts";
import "../../protocol/async/clock.ts";
import "../../protocol/async/heartbeat.ts";
import "../../protocol/blobs/measure.ts";
import "../../protocol/count/count_of.ts";
import "../../protocol/errors/error_data.ts";
import "../../protocol/identity/identity.ts";
import "../../protocol/identity/login.ts";
import "../../protocol/input/socket_url.ts";
import "../../protocol/query/pending_rows.ts";
import "../../protocol/query/query_name.ts";
import "../../protocol/query/schema_plan.ts";
import "../../protocol/query/window_rows.ts";
import "../live/event_target.ts";
import "./list_view.ts";
