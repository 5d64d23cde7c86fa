# shellcheck shell=bash
# The functions that a rewritten script calls. They must work in bash 3.2, and under any option that the script sets.
#
# SANSHENG_REPORT is the path prefix of the current command's reports. It has one ".INDEX_COUNT" for each enclosing
# command: INDEX numbers the command in the source, and COUNT distinguishes the iterations of a loop.

# __check_initialize STATE_DIRECTORY
__check_initialize() {
	__check_directory=$1 __check_root=$PWD __check_count=0 __check_last_status=0 __check_first_failure=0
	__check_id=command __check_failed_stage_count=0
	export SANSHENG_REPORT=$1/reports/$__check_id
}

# __check_begin INDEX returns the status of the previous command, so that $? keeps its value.
__check_begin() {
	local status=$?
	((status != 0)) || status=$__check_last_status
	__check_count=$((__check_count + 1)) __check_last_status=0 __check_failed_stage_count=0
	__check_id=${__check_id%".$1_"*}.$1_$__check_count
	SANSHENG_REPORT=$__check_directory/reports/$__check_id
	: >|"$__check_directory/start"
	return "$status"
}

# __check_end INDEX exits if the command failed, unless a test runner ran in the command: that failure is logged instead.
__check_end() {
	local status=$? parent_id=${__check_id%".$1_"*} suffix=${__check_id##*".$1_"}
	local id=$parent_id.$1_${suffix%%.*}
	if ((status != 0)); then
		__check_has_report "$id-" || __check_list_junit_files "$id" || exit "$status"
		echo "$id $status $__check_failed_stage_count" >>"$__check_directory/failures" || exit "$status"
		((__check_first_failure != 0)) || __check_first_failure=$status
	fi
	__check_id=$parent_id __check_last_status=$status
	SANSHENG_REPORT=$__check_directory/reports/$__check_id
}

# __check_finish exits with the script's status.
__check_finish() {
	local status=$?
	((status == 0)) || exit "$status"
	echo end >>"$__check_directory/failures"
	exit "$__check_first_failure"
}

# __check_has_report PREFIX
__check_has_report() {
	compgen -G "$__check_directory/reports/$1*" >/dev/null
}

# __check_list_junit_files ID reports the JUnit XML files that the command wrote, and fails if there is none.
__check_list_junit_files() {
	local paths
	paths=$(cd "$__check_root" && command -p find . \( -name node_modules -o -name .git -o -name .venv \) -prune -o \
		-type f \( -name 'TEST-*.xml' -o -name '*junit*.xml' \) -newer "$__check_directory/start" -print 2>/dev/null) || :
	[[ -n $paths ]] && printf '%s\n' "$paths" >|"$__check_directory/reports/$1-0.junit"
}

# __check_drain PIPELINE STAGE reads what the consumer after STAGE left unread, so that STAGE ends with its own status.
# After 4 MiB it closes the pipe, unless a test runner is writing. It runs in the background, because a daemon may keep
# the pipe open.
__check_drain() {
	local status=$? limit=4194304
	{
		while (($(command -p head -c "$limit" | command -p wc -c) >= limit)); do
			if ! __check_has_report "${__check_id}[-.]"; then
				: >|"$__check_directory/closed.$1.$2"
				break
			fi
		done
	} <&0 >/dev/null 2>&1 &
	return "$status"
}

# __check_pipeline PIPELINE STATUS... returns the first failure of a stage whose output __check_drain did not close.
__check_pipeline() {
	local pipeline=$1 stage=0 first_failure=0 status
	shift
	__check_failed_stage_count=0
	for status; do
		if [[ -e $__check_directory/closed.$pipeline.$stage ]]; then
			command -p rm -f "$__check_directory/closed.$pipeline.$stage"
		elif ((status != 0)); then
			__check_failed_stage_count=$((__check_failed_stage_count + 1))
			((first_failure != 0)) || first_failure=$status
		fi
		stage=$((stage + 1))
	done
	return "$first_failure"
}
