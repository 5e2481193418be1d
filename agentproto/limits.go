package agentproto

// Limits are the thirty limits of version 1. They bind plain clients only.
type Limits struct {
	FrameBytes        int `json:"frame_bytes"`
	JSONDepth         int `json:"json_depth"`
	IDBytes           int `json:"id_bytes"`
	PendingResponses  int `json:"pending_responses"`
	RequestsPerChild  int `json:"requests_per_child"`
	OutputDeadlineMS  int `json:"output_deadline_ms"`
	PromptBytes       int `json:"prompt_bytes"`
	ContentChunkBytes int `json:"content_chunk_bytes"`

	SelectionAppendBytes int `json:"selection_append_bytes"`
	HistoryPageEntries   int `json:"history_page_entries"`
	HistoryPageBytes     int `json:"history_page_bytes"`

	CatalogPageEntries   int `json:"catalog_page_entries"`
	CatalogPageBytes     int `json:"catalog_page_bytes"`
	CatalogModels        int `json:"catalog_models"`
	CatalogProviders     int `json:"catalog_providers"`
	CatalogStringBytes   int `json:"catalog_string_bytes"`
	CatalogFileBytes     int `json:"catalog_file_bytes"`
	CatalogSnapshotBytes int `json:"catalog_snapshot_bytes"`
	CatalogScanBytes     int `json:"catalog_scan_bytes"`
	CatalogScanMS        int `json:"catalog_scan_ms"`

	DiscoveryPageEntries      int `json:"discovery_page_entries"`
	DiscoveryPageBytes        int `json:"discovery_page_bytes"`
	DiscoverySessions         int `json:"discovery_sessions"`
	DiscoveryDirectoryEntries int `json:"discovery_directory_entries"`
	DiscoveryTitleBytes       int `json:"discovery_title_bytes"`
	DiscoverySessionBytes     int `json:"discovery_session_bytes"`
	DiscoverySessionLines     int `json:"discovery_session_lines"`
	DiscoveryScanBytes        int `json:"discovery_scan_bytes"`
	DiscoveryScanLines        int `json:"discovery_scan_lines"`
	DiscoveryScanMS           int `json:"discovery_scan_ms"`
}

// PlainLimits returns the limits that magi reports, which are upstream's.
func PlainLimits() Limits {
	return Limits{
		FrameBytes: 64 << 10, JSONDepth: 32, IDBytes: 64,
		PendingResponses: 32, RequestsPerChild: 4096, OutputDeadlineMS: 2000,
		PromptBytes: 16 << 10, ContentChunkBytes: 16 << 10,

		SelectionAppendBytes: 4096, HistoryPageEntries: 100, HistoryPageBytes: 32 << 10,

		CatalogPageEntries: 100, CatalogPageBytes: 32 << 10,
		CatalogModels: 2048, CatalogProviders: 32, CatalogStringBytes: 256,
		CatalogFileBytes: 1 << 20, CatalogSnapshotBytes: 1 << 20,
		CatalogScanBytes: 8 << 20, CatalogScanMS: 2000,

		DiscoveryPageEntries: 100, DiscoveryPageBytes: 32 << 10,
		DiscoverySessions: 256, DiscoveryDirectoryEntries: 4096, DiscoveryTitleBytes: 256,
		DiscoverySessionBytes: 8 << 20, DiscoverySessionLines: 10_000,
		DiscoveryScanBytes: 64 << 20, DiscoveryScanLines: 100_000, DiscoveryScanMS: 2000,
	}
}

// HostLimits replace [Limits] for a client that has magi.host.
type HostLimits struct {
	// FrameBytes leaves room for a full queue in which JSON escapes every byte.
	FrameBytes    int `json:"frame_bytes"`
	PromptBytes   int `json:"prompt_bytes"`
	QueueMessages int `json:"queue_messages"`
	QueueBytes    int `json:"queue_bytes"`
	PageEntries   int `json:"page_entries"`
}

// ExtendedLimits returns the limits that magi reports with magi.host.
func ExtendedLimits() HostLimits {
	return HostLimits{
		FrameBytes:    64 << 20,
		PromptBytes:   2 << 20,
		QueueMessages: 100,
		QueueBytes:    4 << 20,
		PageEntries:   1000,
	}
}
