save_figure <- function(plot, files) {
  inches <- attr(plot, "inches")
  layout <- NULL
  for (file in files) {
    # Devices read their file name as a format for the page number.
    name <- gsub("%", "%%", file, fixed = TRUE)
    if (tolower(tools::file_ext(file)) == "png") {
      ragg::agg_png(name, inches[1], inches[2], "in", res = 200)
    } else {
      open_pdf(name, inches[1], inches[2])
    }
    # Laying a plot out takes longer than drawing it, and needs an open device.
    draw_and_close(layout <- layout %||% ggplot2::ggplotGrob(plot))
    bytes <- readBin(file, "raw", file.size(file))
    check_written(file, length(grepRaw("IEND|%%EOF", utils::tail(bytes, 12))) > 0)
  }
}

# R on macOS says that it has cairo even where XQuartz, which that needs, is absent.
# pdf() always works, but knows only Latin letters.
open_pdf <- function(name, width, height) {
  if (capabilities("aqua")) {
    grDevices::quartz(width = width, height = height, type = "pdf", file = name)
  } else if (capabilities("cairo") && system_name() != "Darwin") {
    grDevices::cairo_pdf(name, width, height)
  } else {
    grDevices::pdf(name, width, height)
  }
}

# Cairo's devices look up fonts in a thread of Pango's. Once that has started, a forked
# child lacks it, and would wait for it for ever.
has_used_fonts <- function() any(c("cairo", "R_X11") %in% names(getLoadedDLLs()))

draw_and_close <- function(layout) {
  on.exit(grDevices::dev.off())
  grid::grid.draw(layout)
}
